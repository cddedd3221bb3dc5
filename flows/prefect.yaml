# The weekly flow on a work pool of your Prefect server. Set the pool, the paths and the time zone, then:
#
#     prefect deploy --prefect-file flows/prefect.yaml --all
#
# The pool's workers need skillmine installed, and must see both paths. The workspace must outlast each run.
name: skillmine
pull: []
deployments:
  - name: weekly
    entrypoint: skillmine.orchestration.flow.weekly
    work_pool:
      name: skillmine
      job_variables:
        env:
          DO_NOT_TRACK: "1"
    concurrency_limit: 1
    schedules:
      - cron: "0 6 * * 1"
        timezone: UTC # the same as in skillmine.toml, or a run may fall in another week than you mean
    parameters:
      workspace: /srv/skillmine
      logs: [/var/log/agent]
