# A third dashboard on tpch.obml.yaml. The automatic roll-ups were not tuned on it.
clicks: 60
filters:
  Priority: [1-URGENT, 2-HIGH, 3-MEDIUM, 4-NOT SPECIFIED, 5-LOW]
  Return Flag: [A, N, R]
  Order Date: [['1992-01-01', '1994-06-30'], ['1994-05-17', '1995-05-16'], ['1993-07-01', '1997-12-31']]
charts:
- select: {measures: [Revenue, Mean Discount]}
- select: {dimensions: ['Order Date:quarter'], measures: [Revenue, Units]}
- select: {dimensions: [Maker], measures: [Revenue, Share Of All]}
- select: {dimensions: [Part Size], measures: [Units]}
- select: {dimensions: [Segment, Ship Mode], measures: [Revenue]}
