# Dense rows for a causal model. Name its tokenizer, or have one trained:
#
#   prep build --config causal 'my_text/*.txt' --tokenizer HuggingFaceTB/SmolLM2-135M

inputs:
  - data/data_*.txt
out: out/causal
objective: causal
max_encoder_length: up to 2048  # Fewer if the tokenizer declares that its model takes fewer.
