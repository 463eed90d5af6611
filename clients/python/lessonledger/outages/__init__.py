"""Going on while the service is away. `shelter` decides, `outbox` keeps, `courier` delivers."""
