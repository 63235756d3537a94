"""Derives types on demand, and keeps them right through edits.

`_ir/_ledger.py` explains a value's stated type, its claim and its present type. These
words are used too:

- A node's *origin* is a copy of it from before its first edit. The origins, and the nodes
  that have none, make up the graph of the *past*.
- A value's *facts* are its type and content. Its record has them as they are, and as they
  were `before`, in the past. Where the two differ, an edit has *changed* the value.
- A *mark* stands in the facts for what is not known, such as a dim or the data. It is the
  value that the unknown part comes from, or `Changed` of it where an edit has reached that.
- A *basis* replaces the past for a claim that was made after an edit.

From the top: `_claims` and `_content` serve other packages. `_derive` decides which nodes
to derive, and `_audit` whether a pass has changed a type. `_record` makes one node's
record. For that, `_evaluation` asks the definition, `_holding` says which claims hold,
`_facts` adds contents and marks, and `_past` does the same for the past.
"""
