"""Who is asking, what they may do, and keeping other sites' pages out."""
