"""Finding what a person typed in a reply.

Cutting too little only costs a request to clarify. Cutting too much can turn "yes, but" into "yes". So text
is dropped only when it is recognised: as our own words, or as a stock phrase or a line of a business card.
"""
