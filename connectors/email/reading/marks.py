"""Lines in our own mail by which we know it again, when a reply repeats it without marking it as a quote."""

OPENINGS = {"approval": "Sayso needs your approval for", "question": "Sayso has a question from"}
CLOSING = "Only a reply from you counts. Reference:"
STOP = "(Sayso ignores everything below this line.)"
