// Badges and PIN slips. Everything that is printed comes in as data, so none of it is markup.
#let data = json(bytes(sys.inputs.data))
// The keyword tells Muster which kind of sheet it may write over this one.
#let sheet = if "pin" in data.cards.first() { "PIN slips" } else { "badges" }
#set document(title: data.title, keywords: "Muster " + sheet)
// Eight cards of bank-card size fit both A4 and US Letter paper.
#set page(paper: "a4", margin: (x: 19mm, top: 20mm, bottom: 50mm))
#set text(size: 10pt)

#let mono(size, words) = text(font: "DejaVu Sans Mono", size: size, weight: "bold", words)
#let short(lines, words) = block(height: lines * 1.3em, clip: true, inset: (top: 2pt), words)
#let mark = if data.rehearsal { strong[REHEARSAL] }

#let badge(card) = grid(
  columns: (38mm, 1fr),
  gutter: 2mm,
  align: horizon,
  image(bytes(card.code), format: "svg", width: 38mm),
  stack(spacing: 3mm, short(3, data.title), mono(17pt, card.subject), short(2, card.name), mark),
)

#let slip(card) = pad(x: 4mm, stack(
  spacing: 4mm,
  short(2, data.title),
  mono(12pt, card.subject),
  mono(20pt, "PIN " + card.pin),
  mark,
))

#for cards in data.cards.chunks(8) {
  pagebreak(weak: true)
  grid(
    columns: (85.6mm, 85.6mm),
    rows: 54mm,
    inset: 3mm,
    align: horizon,
    stroke: (paint: gray, thickness: 0.3pt, dash: "dashed"),
    ..cards.map(card => if "pin" in card { slip(card) } else { badge(card) }),
  )
}
