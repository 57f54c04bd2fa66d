// The document arrives as JSON. Its strings are only ever shown, never evaluated.
#let doc = json(bytes(sys.inputs.document))
#let (ink, muted, rule, accent, wash) = ("#1b2430", "#566170", "#d5dae1", "#17507e", "#f3f5f8").map(rgb)
#let tones = (muted: muted, good: rgb("#14622f"), warning: rgb("#7a4a00"), bad: rgb("#a3231b"))
#let washes = (good: rgb("#edf7f0"), warning: rgb("#fdf4e3"), bad: rgb("#fcefed"))
#let (paper, line-width, tallest) = (a4: ("a4", 170mm, 225mm), letter: ("us-letter", 175.9mm, 208mm)).at(doc.paper)

// A word too long for its place may break anywhere.
#let plain(words, longest: 66) = if words.len() <= longest { words } else {
  words.replace(regex("[!-~]{" + str(longest) + ",}"), found => found.text.clusters().join("\u{200b}"))
}
#let short(words) = {
  let letters = words.replace("\n", " ").clusters()
  if letters.len() > 70 { letters.slice(0, 70).join() + "…" } else { letters.join() }
}

#set document(title: doc.title, author: if doc.cover.lab == "" { () } else { doc.cover.lab }, keywords: "Muster", date: none)
#set text(
  font: ("Noto Sans", "Segoe UI", "Helvetica Neue", "Arial", "DejaVu Sans"),
  size: 9.2pt, fill: ink, lang: "en", hyphenate: false,
)
#set par(leading: 0.62em, spacing: 0.95em)
#set list(indent: 2pt, spacing: 0.7em)
#set page(
  paper: paper,
  margin: (x: 20mm, top: 22mm, bottom: 20mm),
  header: context {
    set text(size: 7.5pt, fill: muted)
    if here().page() > 1 { short(doc.title) }
    h(1fr)
    for mark in doc.marks {
      h(4pt)
      box(fill: rgb("#7a3b00"), inset: (x: 5pt), outset: (y: 3pt), text(fill: white, weight: "bold", upper(mark)))
    }
  },
  footer: context {
    set text(size: 7.5pt, fill: muted)
    grid(
      columns: (1fr, auto), inset: (top: 5pt), stroke: (top: 0.4pt + rule),
      strong(doc.reference) + " · " + doc.footer,
      [Page #counter(page).display("1 of 1", both: true)],
    )
  },
)
#show heading.where(level: 1): it => block(
  above: 22pt, below: 10pt, width: 100%, sticky: true, inset: (bottom: 6pt), stroke: (bottom: 1.2pt + accent),
  text(size: 15pt, fill: accent, it.body),
)
#show heading.where(level: 2): it => block(above: 17pt, below: 8pt, sticky: true, text(size: 11pt, it.body))
#show outline.entry.where(level: 1): set text(weight: "bold")
#show outline.entry.where(level: 1): set block(above: 1.2em)
#set outline.entry(fill: repeat(text(fill: rule, "."), gap: 2pt))

#let value(cell) = {
  if cell.link != "" {
    link(label(cell.link), text(fill: accent, weight: if cell.detail == "" { "regular" } else { "bold" }, cell.text))
  } else if cell.tone == "" {
    plain(cell.text)
  } else {
    text(fill: tones.at(cell.tone), weight: if cell.tone == "muted" { "regular" } else { "bold" }, plain(cell.text))
  }
  if cell.detail != "" {
    linebreak()
    text(size: 0.86em, fill: muted, plain(cell.detail))
  }
}

// What each column needs at this size: its longest line, or its heading's longest word.
#let needs(b, size) = b.columns.enumerate().map(((x, title)) => {
  let width(texts, ..style) = measure(text(size: size, ..style, texts.dedup().join("\n"))).width
  let lines(part) = b.rows.map(row => row.at(x).at(part).split("\n")).flatten()
  let kind = b.layout.at(x)
  let whole = if kind == "w" { 0pt } else { calc.max(1.06 * width(lines("text")), 0.9 * width(lines("detail"))) }
  calc.min(calc.max(whole, width(title.split(" "), weight: "bold")), 48mm) + 9pt
})

#let data-table(b, size: 8pt) = context {
  let kinds = b.layout.clusters()
  let wraps = kinds.filter(kind => kind == "w").len()
  let widths = needs(b, size)
  let fit = calc.min(1, (line-width - wraps * 20mm) / widths.sum())
  let spare = line-width - fit * widths.sum()
  let share(kind) = if wraps == 0 { 1 / kinds.len() } else if kind == "w" { 1 / wraps } else { 0 }
  block(above: 13pt, below: 13pt, breakable: b.rows.len() > 10, {
    set text(size: size * fit)
    set par(leading: 0.5em)
    // The caption is part of the header, so that each page of a table says whose figures it has.
    let across = table.cell.with(colspan: kinds.len(), align: left, fill: none, stroke: none)
    table(
      columns: kinds.zip(widths).map(((kind, width)) => fit * width + share(kind) * spare),
      align: (x, y) => (if kinds.at(x) == "r" { right } else { left }) + (if y == 1 { bottom } else { top }),
      inset: (x: 4pt * fit, y: 0.52 * size),
      stroke: (x, y) => (bottom: if y == 1 { 0.6pt + muted } else { 0.4pt + rule }),
      fill: (x, y) => if y == 1 { wash },
      table.header(
        across(inset: (x: 0pt, top: 0pt, bottom: 6pt), text(size: 8.4pt, weight: "bold", plain(b.caption))),
        ..b.columns.map(column => strong(plain(column, longest: 24))),
      ),
      ..b.rows.flatten().map(cell => table.cell(breakable: cell.detail.len() + cell.text.len() > 600, value(cell))),
    )
    if b.note != "" { block(above: 6pt, text(size: 7.6pt, fill: muted, plain(b.note))) }
  })
}

#let numbered(number, words) = if number == "" { words } else { number + "\u{2002}" + words }

#let draw(b, is-summary) = if b.type == "heading" {
  [#heading(level: 2, numbered(b.number, b.text))#label(b.id)]
} else if b.type == "paragraph" and b.tone in washes {
  block(width: 100%, fill: washes.at(b.tone), stroke: (left: 2.5pt + tones.at(b.tone)), inset: 7pt, plain(b.text))
} else if b.type == "paragraph" {
  par(text(fill: tones.at(b.tone, default: ink), plain(b.text)))
} else if b.type == "bullets" {
  list(..b.items.map(plain))
} else if b.type == "facts" {
  set text(size: 8.6pt)
  table(
    columns: (27%, 73%), inset: (left: 0pt, right: 8pt, y: 4.5pt), stroke: (x, y) => (y: 0.4pt + rule),
    ..b.rows.map(((name, cell)) => (strong(plain(name, longest: 24)), value(cell)).map(table.cell.with(breakable: cell.text.len() > 600))).flatten(),
  )
} else if b.type == "table" {
  data-table(b, size: if is-summary and b.rows.len() < 7 { 9pt } else { 8pt })
} else if b.type == "figure" {
  block(above: 13pt, below: 18pt, breakable: false, {
    let picture = image.with(bytes(b.svg), format: "svg", alt: b.caption)
    context if measure(picture(width: line-width)).height > tallest {
      align(center, picture(height: tallest))
    } else { picture(width: line-width) }
    block(above: 5pt, text(size: 8.4pt, weight: "bold", b.caption))
  })
} else if b.type == "listing" {
  show raw: set text(size: 6.8pt)
  set par(leading: 0.5em)
  block(width: 100%, fill: wash, inset: 7pt, breakable: b.text.len() > 2000 or b.text.split("\n").len() > 30, raw(plain(b.text, longest: 100), block: true))
}

#let write(section, is-summary: false) = {
  let number = if section.is_annex { "Annex " + section.number } else { section.number }
  if section.is_annex { pagebreak(weak: true) }
  [#heading(level: 1, numbered(number, section.title))#label(section.id)]
  for b in section.blocks { draw(b, is-summary) }
}

#let cover(c) = {
  let logo = if c.logo != "" {
    let picture = image.with(bytes(c.logo), format: "svg", alt: "Logo")
    context if measure(picture(height: 22mm)).width > 65mm { picture(width: 65mm) } else { picture(height: 22mm) }
  }
  grid(
    columns: (1fr, auto), column-gutter: 10mm, align: (left + top, right + top),
    {
      text(size: 13pt, weight: "bold", fill: accent, plain(c.lab, longest: 30))
      block(above: 8pt, text(size: 8.6pt, fill: muted, plain(c.letterhead)))
    },
    logo,
  )
  v(2fr)
  block(width: 100%, fill: accent, outset: (x: 20mm), inset: (y: 13mm), {
    set text(fill: white)
    text(size: 10pt, weight: "bold", tracking: 1.2pt, upper(doc.kind))
    block(above: 16pt, below: 16pt, par(leading: 11pt, text(size: if doc.title.len() > 60 { 18pt } else { 26pt }, weight: "bold", plain(doc.title, longest: 28))))
    text(size: 10pt, doc.subtitle)
  })
  v(9mm)
  table(
    columns: (27%, 73%), inset: (left: 0pt, right: 8pt, y: 7pt), stroke: (x, y) => (bottom: 0.4pt + rule),
    ..c.facts.rows.map(((name, cell)) => (text(size: 10pt, fill: muted, name), text(size: 10pt, value(cell)))).flatten(),
  )
  v(3fr)
  block(breakable: false, grid(
    columns: c.signatories.map(_ => 1fr), column-gutter: 14mm, row-gutter: 7pt,
    ..c.signatories.map(((role, _)) => text(fill: muted, role)),
    ..c.signatories.map(((_, name)) => text(size: 10pt, weight: "bold", plain(name, longest: 36))),
    ..c.signatories.map(_ => v(12mm) + line(length: 100%, stroke: 0.5pt + muted)),
    ..c.signatories.map(_ => text(size: 7.5pt, fill: muted, "Signature and date")),
  ))
  v(4mm)
}

#cover(doc.cover)
#pagebreak()
#write(doc.sections.first(), is-summary: true)
#if doc.statements.blocks != () { write(doc.statements) }
// In two columns, parted at the section nearest the middle, so that it can share a page.
#context {
  let entries = query(heading.where(outlined: true))
  let starts = entries.enumerate().filter(((_, one)) => one.level == 1)
  let (index, middle) = starts.sorted(key: ((index, _)) => calc.abs(2 * index - entries.len())).first()
  let parts = (selector(heading).before(middle.location(), inclusive: false), selector(heading).after(middle.location()))
  block(above: 26pt, breakable: calc.max(index, entries.len() - index) > 38, {
    heading(level: 1, outlined: false, "Contents")
    set text(size: 8.4pt)
    grid(columns: (1fr, 1fr), column-gutter: 10mm, ..parts.map(part => outline(title: none, target: part, indent: 8pt)))
  })
}
#pagebreak()
#for section in doc.sections.slice(1) { write(section) }

#block(above: 20pt, width: 100%, breakable: false, inset: (top: 8pt), stroke: (top: 1.2pt + accent), {
  for file in doc.attachments {
    pdf.attach(file.name, bytes(file.text), relationship: "supplement", mime-type: "text/plain", description: file.description)
    par[#strong("Attached: " + file.name). #file.description. Open it from your PDF reader's list of attachments.]
  }
  align(center, text(fill: muted, "End of report"))
})
