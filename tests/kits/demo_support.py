"""The backend verification of the demo dialect."""


def verify(node):
    if node.count % 8:
        yield "the count must be a multiple of 8"
