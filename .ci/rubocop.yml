AllCops:
  NewCops: enable
  SuggestExtensions: false
Layout/LineLength:
  Max: 100
Metrics:
  Enabled: false
Style/StringLiterals:
  EnforcedStyle: double_quotes
