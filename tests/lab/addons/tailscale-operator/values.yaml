oauth: {}
operatorConfig:
  podAnnotations: {}
  podLabels: {}
