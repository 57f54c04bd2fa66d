// The consent form. Everything that is printed comes in as data, so none of it is markup.
#let data = json(bytes(sys.inputs.data))
#let say = data.say
// The keyword tells Muster that it may write another blank form over this one.
#set document(
  title: data.title,
  keywords: if data.filled { "Muster consent copy" } else { "Muster blank consent form" },
)
#set page(paper: "a4", margin: (x: 22mm, top: 20mm, bottom: 30mm), footer: context {
  set text(size: 9pt)
  data.version
  if data.rehearsal [ · #strong(upper(say.rehearsal))]
  h(1fr)
  counter(page).display("1 / 1", both: true)
})
#set text(size: 12.5pt)

#title(say.consent)
#text(size: 14pt, data.title)

#for passage in data.passages {
  if passage.is_heading { heading(level: 2, passage.text) } else { par(passage.text) }
}

#let tick(is-ticked, label) = box({
  box(width: 5mm, height: 5mm, stroke: 0.7pt, baseline: 1mm, if is-ticked {
    place(line(start: (1mm, 1mm), end: (4mm, 4mm), stroke: 1.4pt))
    place(line(start: (1mm, 4mm), end: (4mm, 1mm), stroke: 1.4pt))
  })
  h(2mm)
  label
})

// A signature's points lie in an area of 1000 by 300.
#let ink(strokes) = for stroke in strokes.filter(points => points.len() > 0) {
  let points = stroke.map(point => (point.at(0) * 0.06mm, point.at(1) * 0.06mm))
  place(top + left, curve(
    stroke: (thickness: 0.9pt, cap: "round", join: "round"),
    curve.move(points.first()),
    ..points.map(curve.line),
  ))
}

#let field(label, content) = stack(
  spacing: 1.5mm,
  box(width: 100%, height: 18mm, stroke: (bottom: 0.5pt), inset: (bottom: 1.5mm), align(bottom, content)),
  text(size: 9pt, label),
)

// The answers stay on one page with the signatures.
#block(breakable: data.questions.len() + 2 * data.signers.len() > 14, above: 8mm, {
  table(
    columns: (1fr, auto, auto),
    align: horizon,
    inset: (x: 2mm, y: 3mm),
    stroke: (x: none, y: 0.4pt + gray),
    ..data.questions.map(asked => (
      asked.text + if asked.note != "" { linebreak() + text(size: 9pt, asked.note) },
      tick(asked.answer == true, say.yes),
      tick(asked.answer == false, say.no),
    )).flatten(),
  )
  for signer in data.signers {
    block(breakable: false, grid(
      columns: (1fr, 28mm, 60mm),
      gutter: 5mm,
      field(signer.role + ": " + say.form_name, signer.name),
      field(say.form_date, signer.day),
      field(say.form_signature, ink(signer.ink)),
    ))
  }
})
