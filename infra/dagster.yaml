# The Dagster instance of the ECS stack. ecs.yaml sets every variable that is named here.
storage:
  postgres:
    postgres_db:
      hostname:
        env: DAGSTER_POSTGRES_HOST
      port:
        env: DAGSTER_POSTGRES_PORT
      username: dagster
      password:
        env: DAGSTER_POSTGRES_PASSWORD
      db_name: dagster
      scheme: postgresql+psycopg2 # the driver that dagster-postgres installs is not SQLAlchemy's default

# Each run is a Fargate task, which only plans and commits. Dask workers build the shards.
run_launcher:
  module: dagster_aws.ecs
  class: EcsRunLauncher
  config:
    task_definition:
      env: DAGSTER_RUN_TASK_DEFINITION
    container_name: run
    secrets_tag: null

run_monitoring:
  enabled: true
  start_timeout_seconds: 900

# Standard output goes to CloudWatch.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

concurrency:
  runs:
    max_concurrent_runs: 24
    tag_concurrency_limits:
      - key: finepdfs/queue # jobs that lock the whole corpus
        value: {applyLimitPerUniqueValue: true}
        limit: 1
  pools:
    default_limit: 4 # partitions at a time in each of the pools cpu and gpu; they share the workers
    granularity: run
run_queue:
  dequeue_interval_seconds: 1
  dequeue_use_threads: true

retention:
  sensor:
    purge_after_days:
      skipped: 1

telemetry:
  enabled: false
nux:
  enabled: false
