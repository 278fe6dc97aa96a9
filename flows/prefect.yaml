# Deployments of the studies in this folder. docs/scheduling.md has the commands.
name: biodivdask
pull: []

definitions:
  study: &study
    entrypoint: biodivdask.flows.analyse
    work_pool:
      name: biodivdask
      job_variables:
        working_dir: "{{ $PWD }}"
        env: {DO_NOT_TRACK: "1"}

deployments:
  - <<: *study
    name: east
    parameters: {study: east.toml, processes: true}
  - <<: *study
    name: change
    parameters: {study: change.toml, processes: true}
  - <<: *study
    name: continent
    parameters: {study: continent.toml, processes: true}
  - <<: *study
    name: recurring
    parameters: {study: recurring.toml, processes: true}
    schedules:
      - {cron: "0 3 * * 1", timezone: America/Chicago}
