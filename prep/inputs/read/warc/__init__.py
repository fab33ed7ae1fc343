"""The framing of a crawl: WARC records, and the HTTP responses in them."""
