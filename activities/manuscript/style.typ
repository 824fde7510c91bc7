// The layout. It needs no package, and no font beyond those that Typst has built in.

#let ink = rgb("#1f4e79")

#let paper(title: "", authors: (), date: "", fallback: (), abstract: [], body) = {
  set document(title: title, author: authors, date: none)
  set page(paper: "a4", margin: (x: 2.7cm, top: 2.5cm, bottom: 2.7cm), numbering: "1")
  // A name must read as it was typed, so no word is hyphenated.
  set text(font: ("Libertinus Serif", ..fallback), size: 10.5pt, hyphenate: false)
  set par(justify: true, leading: 0.62em, spacing: 0.95em)
  set heading(numbering: (..n) => if n.pos().len() < 4 { numbering("1.1", ..n) + h(0.45em) })
  set list(indent: 0.6em)
  set enum(indent: 0.6em)
  show heading: set block(above: 1.5em, below: 0.8em)
  show heading: set text(size: 10.5pt)
  show heading.where(level: 1): set text(size: 12.5pt)
  show link: set text(fill: ink)
  show raw: set text(font: ("DejaVu Sans Mono", ..fallback), size: 8.3pt)
  show raw.where(block: true): set par(justify: false)
  show raw.where(block: true): block.with(width: 100%, inset: 7pt, fill: luma(246))
  show math.equation: set text(font: ("New Computer Modern Math", ..fallback))
  show regex("[△▽]"): set text(font: "New Computer Modern Math", size: 0.9em)
  show figure: set block(above: 1.6em, below: 1.6em)
  show figure.where(kind: table): set figure.caption(position: top)
  show figure.where(kind: table): set block(breakable: true)
  show figure.caption: it => block(width: 100%, sticky: it.position == top, align(left, text(9.5pt)[
    *#it.supplement #context it.counter.display(it.numbering).* #it.body
  ]))

  align(center, {
    set par(justify: false)
    block(below: 1.3em, text(17pt, weight: "bold", title))
    if authors.len() > 0 { block(below: 0.9em, text(11.5pt, authors.join(", "))) }
    text(10pt, date)
  })
  pad(x: 1.1cm, top: 0.9em, bottom: 0.4em, {
    set text(10pt)
    align(center, strong[Abstract])
    abstract
  })
  body
}

#let appendix(body) = {
  counter(heading).update(0)
  set heading(numbering: (..n) => numbering("A.1", ..n) + h(0.45em))
  body
}

#let mark(sign) = box(width: 0.95em, align(right, text(0.85em, baseline: -0.15em, sign)))

#let picture(path) = layout(area => {
  let natural = measure(image(path))
  let factor = calc.min(1, area.width / natural.width, 20cm / natural.height)
  image(path, width: natural.width * factor)
})

// A table with three rules. A row that is not an array names the rows below it.
#let ruled(alignments, numeric: false, header, ..rows) = layout(area => {
  set par(justify: false)
  // A word as long as this would run into the next column, so it may break anywhere.
  show regex("[\\w.=]{28,}"): word => word.text.clusters().map(box).join()
  let narrow(name) = if numeric and measure(name).width > 4cm { box(width: 9em, name) } else { name }
  let grouped = rows.pos().any(row => type(row) != array)
  let cells(row) = if type(row) == array {
    (if grouped { pad(left: 0.8em, row.first()) } else { row.first() }, ..row.slice(1))
  } else {
    (table.cell(colspan: alignments.len(), inset: (top: 0.55em), emph(row)),)
  }
  let sized(size, first) = text(size, table(
    columns: (first, ..(auto,) * (alignments.len() - 1)),
    align: alignments,
    stroke: none,
    inset: (x: 0.75em, y: 0.33em),
    table.hline(stroke: 0.7pt),
    ..if header.len() > 0 {
      let names = header.map(name => table.cell(inset: (y: 0.5em), narrow(name)))
      (table.header(..names, table.hline(stroke: 0.4pt)),)
    },
    ..rows.pos().map(cells).flatten(),
    table.hline(stroke: 0.7pt),
  ))
  // Numbers cannot wrap, so a wide table of them wraps its names and then shrinks.
  let wide = numeric and measure(sized(9.5pt, auto)).width > 1.2 * area.width
  let named = rows.pos().filter(row => type(row) == array).map(row => measure(row.first()).width)
  let first = if wide and calc.max(..named) > 4cm { 13em } else { auto }
  let fit = if numeric { calc.min(1, area.width / measure(sized(9.5pt, first)).width) } else { 1 }
  let fitted = sized(9.5pt * calc.max(fit * 0.995, 0.6), first)
  block(breakable: measure(fitted, width: area.width).height > 9cm, fitted)
})

#let references(..works) = {
  heading(numbering: none)[References]
  set text(9.5pt)
  set par(justify: false)
  enum(numbering: "[1]", indent: 0pt, tight: false, spacing: 0.7em, ..works)
}
