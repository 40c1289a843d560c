"""Pictures of the machine.

    snapshot -> view -> Diagram -> DOT -> SVG, PNG or PDF
                           \\-> words

A view (`upvalues`, `open_list`, `collector`, `why`) reads a snapshot, never a live object, and
decides what to show. The `Diagram` that it returns is plain data and knows nothing of Graphviz.
"""
