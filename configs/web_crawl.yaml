# From Common Crawl's WET files to a clean dataset. docs/curation.md explains each step.
#
#   prep build --config web_crawl --exclude evals/ --max_tokens 10B

inputs:
  - crawl/*.warc.wet.gz
out: out/web_crawl
format: tokens
on_error: skip             # A real crawl has damaged records. They are counted.
id_field: url
language_field: language   # Spares other languages Gopher's English rules.
# where: language == eng   # To keep only the pages that are wholly in English.

max_line_repeats: 100
quality: gopher
dedup: near
