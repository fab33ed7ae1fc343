# From a crawl in any language to a clean dataset. docs/curation.md explains each step.
#
#   prep build --config web_crawl --exclude evals/ --max_tokens 10B

inputs:
  - crawl/*.warc.wet.gz
out: out/web_crawl
format: tokens
on_error: skip             # A file that is cut short costs only its end. That is counted.
id_field: url
language_field: language   # For the summary, if the crawl names each page's language.

pii: mask
# language: en,de          # To keep only some languages.
max_line_repeats: 100
quality: gopher
dedup: near
