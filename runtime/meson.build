runtime_sources = files(
  'cgroup/cgroup.c', 'cgroup/devices.c', 'cgroup/enter.c', 'cgroup/fs.c', 'cgroup/place.c', 'cgroup/settings.c',
  'cgroup/systemd.c', 'cgroup/tasks.c', 'cgroup/weights.c',

  'changes/distrust.c', 'changes/held.c', 'changes/history.c', 'changes/index.c', 'changes/record.c',

  'changes/guard/adopt.c', 'changes/guard/check.c', 'changes/guard/cover.c', 'changes/guard/flow.c',
  'changes/guard/guard.c', 'changes/guard/history.c', 'changes/guard/hold.c', 'changes/guard/in_tree.c',
  'changes/guard/keys.c', 'changes/guard/known.c', 'changes/guard/marks.c', 'changes/guard/missed.c',
  'changes/guard/patterns.c', 'changes/guard/placeholder.c', 'changes/guard/process.c', 'changes/guard/rebase.c',
  'changes/guard/screen.c', 'changes/guard/search.c', 'changes/guard/settings.c', 'changes/guard/shadow.c',
  'changes/guard/shadow_mount.c', 'changes/guard/versions.c', 'changes/guard/watch.c',

  'changes/snapshot/copy.c', 'changes/snapshot/git_settings.c', 'changes/snapshot/ignore.c',
  'changes/snapshot/judge.c', 'changes/snapshot/keep.c', 'changes/snapshot/overlap.c', 'changes/snapshot/packs.c',
  'changes/snapshot/redirect.c', 'changes/snapshot/run.c', 'changes/snapshot/scan.c', 'changes/snapshot/skip.c',
  'changes/snapshot/summary.c', 'changes/snapshot/sync.c', 'changes/snapshot/tree.c', 'changes/snapshot/walk.c',

  'cli/command.c', 'cli/flags.c', 'cli/learn_draft.c', 'cli/live_rules.c', 'cli/podman_flags.c', 'cli/policies.c',
  'cli/project_policy.c', 'cli/request_flags.c', 'cli/run_checks.c',

  'cli/format/expression.c', 'cli/format/moment.c', 'cli/format/output.c', 'cli/format/table.c',
  'cli/format/template.c',

  'container/again.c', 'container/bound.c', 'container/callback.c', 'container/claim.c', 'container/container.c',
  'container/detach.c', 'container/events.c', 'container/exec_context.c', 'container/health.c', 'container/inherit.c',
  'container/pause.c', 'container/ports.c', 'container/processes.c', 'container/recall.c', 'container/record.c',
  'container/remember.c', 'container/run.c', 'container/stop.c', 'container/store.c', 'container/summary.c',

  'hostfs/git_files.c', 'hostfs/project.c', 'hostfs/resolve.c', 'hostfs/unread.c', 'hostfs/walk.c',

  'launch/exposure.c', 'launch/home.c', 'launch/image.c', 'launch/interceptor.c', 'launch/layers.c',
  'launch/login_folder.c', 'launch/logins.c', 'launch/modes.c', 'launch/observer.c', 'launch/plan.c',
  'launch/prepare.c', 'launch/renewer.c', 'launch/settings.c', 'launch/settings_items.c', 'launch/settings_record.c',
  'launch/snapshot.c', 'launch/ssh_agent.c', 'launch/volumes.c',

  'oci/container.c', 'oci/hooks.c', 'oci/launch.c', 'oci/network.c', 'oci/podman.c', 'oci/settings.c',
  'oci/sockets.c',

  'sandbox/bind.c', 'sandbox/cgroupfs.c', 'sandbox/child.c', 'sandbox/console.c', 'sandbox/credentials.c',
  'sandbox/devices.c', 'sandbox/diagnose.c', 'sandbox/filter.c', 'sandbox/filter_key.c', 'sandbox/init.c',
  'sandbox/kernel_settings.c', 'sandbox/labels.c', 'sandbox/landlock.c', 'sandbox/lookups.c', 'sandbox/masks.c',
  'sandbox/mount_options.c', 'sandbox/mounts.c', 'sandbox/namespaces.c', 'sandbox/program.c', 'sandbox/rlimits.c',
  'sandbox/root.c', 'sandbox/sandbox.c', 'sandbox/self_exe.c', 'sandbox/stdio.c',

  'state/codec.c', 'state/journal.c', 'state/log.c', 'state/recipe.c', 'state/state.c', 'state/volumes.c',

  'supervise/alerts.c', 'supervise/escapes.c', 'supervise/feed.c', 'supervise/job.c', 'supervise/notices.c',
  'supervise/screen.c', 'supervise/start.c', 'supervise/streams.c', 'supervise/supervise.c', 'supervise/terminal.c',

  'survey/network.c', 'survey/survey.c',

  'survey/credentials/command.c', 'survey/credentials/env.c', 'survey/credentials/stand_ins.c',
  'survey/credentials/trust.c',

  'survey/git/config.c', 'survey/git/git.c', 'survey/git/layout.c', 'survey/git/workspace.c',

  'survey/image/files.c', 'survey/image/image.c', 'survey/image/volume_targets.c',

  'survey/paths/accounts.c', 'survey/paths/aliases.c', 'survey/paths/arguments.c', 'survey/paths/borrowed.c',
  'survey/paths/browser.c', 'survey/paths/carried.c', 'survey/paths/ceiling.c', 'survey/paths/checks.c',
  'survey/paths/etc.c', 'survey/paths/home.c', 'survey/paths/lesson.c', 'survey/paths/notes.c', 'survey/paths/own.c',
  'survey/paths/paths.c', 'survey/paths/policy.c', 'survey/paths/projects.c', 'survey/paths/root.c',
  'survey/paths/roots.c', 'survey/paths/showing.c', 'survey/paths/sockets.c', 'survey/paths/ssh_agent.c',
  'survey/paths/system.c', 'survey/paths/tools.c', 'survey/paths/volumes.c',

  'trust/ceiling.c', 'trust/inputs.c', 'trust/nodes.c', 'trust/seals.c', 'trust/spans.c', 'trust/typed_path.c',
)
redact_sources = files(
  'redact/pump.c', 'redact/redact.c', 'redact/shapes.c',  'redact/thread.c', 'redact/values.c',
)
hedgerow_sources = files(
  'cli/hedgerow/allow.c', 'cli/hedgerow/attach.c', 'cli/hedgerow/audit.c', 'cli/hedgerow/build.c',
  'cli/hedgerow/build_root.c', 'cli/hedgerow/changes.c', 'cli/hedgerow/check.c', 'cli/hedgerow/check_trial.c',
  'cli/hedgerow/commit.c', 'cli/hedgerow/container.c', 'cli/hedgerow/container_choice.c',
  'cli/hedgerow/container_view.c', 'cli/hedgerow/convert.c', 'cli/hedgerow/cp.c', 'cli/hedgerow/deny.c',
  'cli/hedgerow/doorway.c', 'cli/hedgerow/events.c', 'cli/hedgerow/exec.c', 'cli/hedgerow/exec_process.c',
  'cli/hedgerow/explain.c', 'cli/hedgerow/home.c', 'cli/hedgerow/image_filter.c', 'cli/hedgerow/image_view.c',
  'cli/hedgerow/images.c', 'cli/hedgerow/import.c', 'cli/hedgerow/info.c', 'cli/hedgerow/inspect.c',
  'cli/hedgerow/kill.c', 'cli/hedgerow/learn.c', 'cli/hedgerow/load.c', 'cli/hedgerow/logins.c',
  'cli/hedgerow/logs.c', 'cli/hedgerow/main.c', 'cli/hedgerow/mcp_config.c', 'cli/hedgerow/new_image.c',
  'cli/hedgerow/pause.c', 'cli/hedgerow/prune.c', 'cli/hedgerow/ps.c', 'cli/hedgerow/ps_filter.c',
  'cli/hedgerow/publish.c', 'cli/hedgerow/pull.c', 'cli/hedgerow/restart.c', 'cli/hedgerow/rm.c',
  'cli/hedgerow/rmi.c', 'cli/hedgerow/run.c', 'cli/hedgerow/save.c', 'cli/hedgerow/schema.c', 'cli/hedgerow/spec.c',
  'cli/hedgerow/start.c', 'cli/hedgerow/stats.c', 'cli/hedgerow/stop.c', 'cli/hedgerow/system.c',
  'cli/hedgerow/tag.c', 'cli/hedgerow/tar_file.c', 'cli/hedgerow/top.c', 'cli/hedgerow/trust.c',
  'cli/hedgerow/volume.c', 'cli/hedgerow/wait.c', 'cli/hedgerow/watch.c', 'cli/hedgerow/watch_feed.c',
  'cli/hedgerow/watch_prompt.c',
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
redact_lib = static_library('redact', redact_sources, dependencies: runtime_needs)
runtime_lib = static_library('runtime', runtime_sources, built_filters, dependencies: runtime_needs,
  link_with: redact_lib, override_options: for_size)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_needs)
subdir('launch/settings_helper')
subdir('changes/helper')
subdir('changes/guard/history_helper')

rare_code = cc.get_supported_link_arguments('-Wl,-T,' + meson.current_source_dir() / 'rare.ld')
hedgerow = executable('hedgerow', hedgerow_sources, dependencies: runtime_dep, install: true,
  override_options: for_size, link_args: rare_code, link_depends: 'rare.ld')
hedgerow_oci = executable('hedgerow-oci', oci_sources, dependencies: runtime_dep, install: true,
  override_options: for_size)
