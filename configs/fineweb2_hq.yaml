# Tokens per byte in the 20 languages of FineWeb2-HQ. The tokenizer is gated: accept its terms on
# the Hub and run `hf auth login`, or pass another with --tokenizer.
#
#   prep stats --config fineweb2_hq --html fineweb2_hq.html

inputs:
  - hf://datasets/epfml/FineWeb2-HQ
hub_config: [
  rus_Cyrl, cmn_Hani, deu_Latn, jpn_Jpan, spa_Latn, fra_Latn, ita_Latn, por_Latn, pol_Latn, nld_Latn,
  ind_Latn, tur_Latn, ces_Latn, vie_Latn, swe_Latn, fas_Arab, arb_Arab, ell_Grek, dan_Latn, hun_Latn,
]
text_field: text
tokenizer:  # Add more to compare them.
  - meta-llama/Llama-3.1-8B
max_documents: 10000  # For each language.
