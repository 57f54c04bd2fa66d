// A page for each picture of a report, which a Word file takes as PNG.
#set page(width: 170mm, height: auto, margin: 0pt)
#for svg in json(bytes(sys.inputs.pictures)) { page(image(bytes(svg), format: "svg", width: 100%)) }
