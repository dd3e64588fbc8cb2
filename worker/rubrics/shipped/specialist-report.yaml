description: Whether one specialist's Markdown report is whole, and about code that exists.
gates: {warn-below: 17, block-below: 13}
dimensions:
  - id: summary
    weight: 2
    evidence-required: [{section: Summary}]
  - id: seal
    weight: 4
    evidence-required: [{seal: true}]
  - id: complete
    weight: 4
    evidence-required: [{complete: true}]
  - id: citations
    weight: 5
    evidence-required: [{citation-share: 0.7}, {citation-share: 0.9}]
  - id: evidence
    weight: 5
    evidence-required: [{tier: GROUNDED, share: 0.5}, {tier: GROUNDED, share: 0.8}]
