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
  simulation: &simulation
    <<: *study
    entrypoint: biodivdask.flows.simulate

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
  - <<: *simulation
    name: gradient
    parameters: {study: simulations/gradient.toml, processes: true}
  - <<: *simulation
    name: microbial-groups
    parameters: {study: simulations/microbial-groups.toml, processes: true}
  - <<: *simulation
    name: grassland-groups
    parameters: {study: simulations/grassland-groups.toml, processes: true}
  - <<: *simulation
    name: microbial-error
    parameters: {study: simulations/microbial-error.toml, processes: true}
  - <<: *simulation
    name: grassland-effort
    parameters: {study: simulations/grassland-effort.toml, processes: true}
  - <<: *simulation
    name: power
    parameters: {study: simulations/power.toml, processes: true}
