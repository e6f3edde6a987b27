// All content comes from report.json, whose strings Typst shows and never evaluates.
#let data = json("report.json")
#let (ink, muted, rule, paper, blue) = ("#1B2733", "#566370", "#DDE2E6", "#F3F5F7", "#0072B2").map(rgb)
#set document(title: data.title, author: data.organisation)
#set text(font: "Arimo", size: 9.5pt, fill: ink, lang: "en")
#set par(leading: 0.55em, spacing: 0.95em)
#set list(indent: 0pt, body-indent: 5pt, spacing: 0.6em)
#set page(paper: data.paper, margin: (x: 18mm, top: 16mm, bottom: 19mm), footer: context {
  set text(size: 8pt, fill: muted)
  grid(columns: (1fr, auto), column-gutter: 12pt, data.title, counter(page).display("1 of 1", both: true))
})
#show heading: set block(above: 0pt, below: 8pt)
#show heading.where(level: 1): set text(size: 14pt)

#let caption(words) = block(sticky: true, below: 6pt, text(weight: "bold", words))
#let note(words) = if words != "" { block(above: 5pt, text(size: 7.5pt, fill: muted, words)) }

#let table-of(item) = block(above: 14pt, breakable: item.rows.len() > 10, {
  caption(item.title)
  set text(size: 8.3pt)
  table(
    columns: item.widths.map(width => width * 1fr),
    align: (x, y) => (if item.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (left: if x == 0 { 0pt } else { 5pt }, right: 2pt, y: 3.6pt),
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.4pt + rule }),
    table.header(..item.headers.map(strong)),
    ..item.rows.flatten(),
  )
  note(item.note)
})

#let show-block(item) = if "rows" in item { table-of(item) } else {
  block(above: 14pt, breakable: false, {
    caption(item.title)
    image(item.file, width: 100%, alt: item.title)
    note(item.note)
  })
}

#let front = {
  grid(
    columns: (1fr, auto), align: horizon, column-gutter: 12pt,
    [#text(size: 11pt, weight: "bold", data.title) \ #text(fill: muted, data.byline)],
    if data.logo != none { image("logo.png", height: calc.min(11mm, 45mm / data.logo), alt: "Logo") },
  )
  line(length: 100%, stroke: 1.2pt + ink)
  block(above: 16pt, below: 12pt, { set par(leading: 0.4em); text(size: 20pt, weight: "bold", data.headline) })
  for words in data.notices {
    block(width: 100%, fill: rgb("#FDF1E7"), stroke: (left: 3pt + rgb("#D55E00")), inset: 7pt, words)
  }
  for words in data.lead { par(text(size: 10.5pt, words)) }
  if data.figures.len() > 0 {
    block(above: 14pt, grid(columns: (1fr,) * 3, gutter: 6pt, fill: (x, y) => if 3 * y + x < data.figures.len() { paper }, inset: 9pt,
      ..data.figures.map(((label, value, remark)) => stack(spacing: 6pt,
        text(size: 8.5pt, fill: muted, label), text(size: 18pt, weight: "bold", value), text(size: 8.5pt, fill: muted, remark),
      )),
    ))
  }
  let panels = for (title, points) in data.panels {
    block(above: 14pt, { caption(title); set text(size: 9pt); list(..points) })
  }
  if data.picture != none and panels != none {
    block(above: 16pt, grid(columns: (1fr, 1fr), column-gutter: 16pt, show-block(data.picture), panels))
  } else {
    if data.picture != none { show-block(data.picture) }
    panels
  }
}

// Page one stands alone, so long names shrink it and do not spill over.
#layout(size => {
  let height = measure(block(width: size.width, front)).height
  let fit = calc.min(1, 0.99 * (size.height / height))
  if fit < 1 and fit > 0.6 { scale(fit * 100%, reflow: true, block(width: size.width / fit, front)) } else { front }
})

#if data.sections.len() > 0 { pagebreak(weak: true) }
#for part in data.sections {
  block(above: 26pt, breakable: false, {
    block(below: 7pt, text(size: 8pt, weight: "bold", fill: blue, tracking: 0.5pt, upper(part.topic)))
    heading(level: 1, part.title)
    for words in part.text { par(words) }
    if part.blocks.len() > 0 and "file" in part.blocks.first() { show-block(part.blocks.first()) } else { v(0pt) }
  }, sticky: part.blocks.len() > 0 and "rows" in part.blocks.first())
  for (index, item) in part.blocks.enumerate() {
    if index > 0 or "rows" in item { show-block(item) }
  }
}
