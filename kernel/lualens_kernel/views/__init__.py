"""Views: from facts to cards. One module is one view, and `registry` lists them.

A view draws from its `Facts` alone, never from a live object. A notebook stores those facts, so
the same picture can be drawn again without the machine.
"""
