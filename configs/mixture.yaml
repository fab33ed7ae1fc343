# Several sources, weighted, with languages rebalanced. Only the training split is affected.
#
#   prep build --config mixture

inputs:
  - path: data/en      # A folder or a glob.
    name: English      # Sources of one name count as one language.
    weight: 0.3        # Uses three documents in ten.
  - path: data/sw
    name: Swahili
    weight: 2.5        # Uses each document two or three times.
out: out/mixture
format: tokens
temperature: 3.33      # Shares follow size ** (1 / 3.33), after the weights: XLM-R's exponent, 0.3.
