description: Whether the result of a review can be relied on. It does not judge the reviewed code.
gates: {warn-below: 17, block-below: 13}
dimensions:
  - id: finished
    weight: 2
    evidence-required: [{finished: true}]
  - id: complete
    weight: 4
    evidence-required: [{complete: true}]
  - id: citations
    weight: 5
    evidence-required: [{citation-share: 0.7}, {citation-share: 0.9}]
  - id: evidence
    weight: 5
    evidence-required: [{tier: GROUNDED, share: 0.5}, {tier: GROUNDED, share: 0.8}]
  - id: reliability
    weight: 4
    evidence-required: [{reliability: 0.7, when-measured: true}]
