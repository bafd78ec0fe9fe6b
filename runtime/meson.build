runtime_sources = files(
  'sandbox/bind.c', 'sandbox/cgroupfs.c', 'sandbox/child.c', 'sandbox/console.c', 'sandbox/copy_up.c',
  'sandbox/credentials.c', 'sandbox/devices.c', 'sandbox/diagnose.c', 'sandbox/filter.c', 'sandbox/filter_key.c',
  'sandbox/init.c', 'sandbox/kernel_settings.c', 'sandbox/labels.c', 'sandbox/masks.c', 'sandbox/mount_options.c',
  'sandbox/mounts.c', 'sandbox/namespaces.c', 'sandbox/program.c', 'sandbox/rlimits.c', 'sandbox/root.c',
  'sandbox/sandbox.c', 'sandbox/self_exe.c', 'sandbox/stdio.c',
  'survey/doubt.c', 'survey/env.c', 'survey/files.c', 'survey/files_aliases.c', 'survey/files_checks.c',
  'survey/files_etc.c', 'survey/files_git.c', 'survey/files_git_config.c', 'survey/files_home.c',
  'survey/files_own.c', 'survey/files_policy.c', 'survey/files_projects.c', 'survey/files_root.c',
  'survey/files_sockets.c', 'survey/files_system.c', 'survey/git_files.c', 'survey/image.c', 'survey/image_files.c',
  'survey/image_root.c', 'survey/inspect.c', 'survey/inspect_credentials.c', 'survey/inspect_trust.c',
  'survey/network.c', 'survey/own_paths.c', 'survey/resolve.c', 'survey/survey.c', 'survey/volume_guards.c',
  'survey/volume_targets.c', 'survey/volumes.c', 'survey/walk.c',
  'guard/changes.c', 'guard/check.c', 'guard/copy.c', 'guard/cover.c', 'guard/guard.c', 'guard/patterns.c',
  'guard/placeholder.c', 'guard/quarantine.c', 'guard/screen.c', 'guard/settings.c', 'guard/warden.c',
  'lifecycle/cgroup.c', 'lifecycle/cgroup_devices.c', 'lifecycle/cgroup_enter.c', 'lifecycle/cgroup_fs.c',
  'lifecycle/cgroup_place.c', 'lifecycle/cgroup_settings.c', 'lifecycle/cgroup_systemd.c', 'lifecycle/cgroup_tasks.c',
  'lifecycle/container.c', 'lifecycle/container_detach.c', 'lifecycle/container_handoff.c',
  'lifecycle/container_stop.c', 'lifecycle/container_store.c', 'lifecycle/container_summary.c', 'lifecycle/feed.c',
  'lifecycle/hooks.c', 'lifecycle/job.c', 'lifecycle/log.c', 'lifecycle/modes.c', 'lifecycle/notices.c',
  'lifecycle/oci_container.c', 'lifecycle/oci_launch.c', 'lifecycle/oci_network.c', 'lifecycle/oci_podman.c',
  'lifecycle/oci_sockets.c', 'lifecycle/run.c', 'lifecycle/start.c', 'lifecycle/state.c', 'lifecycle/state_codec.c',
  'lifecycle/streams.c', 'lifecycle/supervise.c', 'lifecycle/terminal.c',
  'cli/command.c', 'cli/flags.c', 'cli/learn_draft.c', 'cli/live_rules.c', 'cli/podman_flags.c',
  'cli/request_flags.c',
)
output_sources = files(
  'output/pump.c', 'output/redact.c', 'output/shape_table.c', 'output/shapes.c', 'output/spellings.c',
  'output/table.c', 'output/template.c', 'output/thread.c', 'output/values.c',
)
hedgerow_sources = files(
  'cli/hedgerow/allow.c', 'cli/hedgerow/audit.c', 'cli/hedgerow/check.c', 'cli/hedgerow/check_trial.c',
  'cli/hedgerow/container_choice.c', 'cli/hedgerow/container_view.c', 'cli/hedgerow/convert.c', 'cli/hedgerow/deny.c',
  'cli/hedgerow/exec.c', 'cli/hedgerow/exec_process.c', 'cli/hedgerow/explain.c', 'cli/hedgerow/images.c',
  'cli/hedgerow/import.c', 'cli/hedgerow/inspect.c', 'cli/hedgerow/kill.c', 'cli/hedgerow/learn.c',
  'cli/hedgerow/load.c', 'cli/hedgerow/logs.c', 'cli/hedgerow/main.c', 'cli/hedgerow/mcp_config.c',
  'cli/hedgerow/ps.c', 'cli/hedgerow/ps_filter.c', 'cli/hedgerow/pull.c', 'cli/hedgerow/rm.c', 'cli/hedgerow/rmi.c',
  'cli/hedgerow/run.c', 'cli/hedgerow/schema.c', 'cli/hedgerow/spec.c', 'cli/hedgerow/stop.c',
  'cli/hedgerow/version.c', 'cli/hedgerow/wait.c',
)
oci_sources = files(
  'cli/oci/create.c', 'cli/oci/delete.c', 'cli/oci/exec.c', 'cli/oci/features.c', 'cli/oci/globals.c',
  'cli/oci/kill.c', 'cli/oci/list.c', 'cli/oci/main.c', 'cli/oci/pause.c', 'cli/oci/ps.c', 'cli/oci/resume.c',
  'cli/oci/run.c', 'cli/oci/spec.c', 'cli/oci/start.c', 'cli/oci/state.c', 'cli/oci/update.c',
)

runtime_needs = [netns_dep, rootfs_dep, dependency('threads')]
filter_generator = executable('generate-filters',
  'sandbox/generate/filters.c', 'sandbox/filter_key.c',
  dependencies: spec_dep)
built_filters = custom_target(output: 'built_filters.c', command: filter_generator, capture: true)
# Redaction reads every byte of output, so it stays optimized for speed.
output_lib = static_library('output', output_sources, dependencies: runtime_needs)
runtime_lib = static_library('runtime', runtime_sources, built_filters, dependencies: runtime_needs,
  link_with: output_lib, override_options: for_size)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_needs)

hedgerow = executable('hedgerow', hedgerow_sources, dependencies: runtime_dep, install: true,
  override_options: for_size)
hedgerow_oci = executable('hedgerow-oci', oci_sources, dependencies: runtime_dep, install: true,
  override_options: for_size)
