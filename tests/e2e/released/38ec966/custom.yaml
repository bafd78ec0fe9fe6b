security: custom
config: bundle/config.json
