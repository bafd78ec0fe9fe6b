spec_sources = files(
  'doc/doc.c', 'doc/json.c', 'doc/record.c', 'doc/yaml.c', 'doc/yaml_edit.c', 'doc/yaml_node.c',
  'policy/decode.c', 'policy/decode_lists.c', 'policy/decode_scalars.c', 'policy/encode.c', 'policy/fields.c',
  'policy/load.c', 'policy/policy.c', 'policy/schema.c', 'policy/values.c',
  'env/decide.c', 'env/env.c', 'env/env_file.c', 'env/names.c', 'env/secrets.c', 'env/skill.c',
  'convert/bakers.c', 'convert/convert.c', 'convert/grants.c', 'convert/hermes.c', 'convert/learn.c', 'convert/mcp.c',
  'convert/reyn.c', 'convert/srt.c', 'convert/text_set.c',
  'rules/address.c', 'rules/credential_shape.c', 'rules/decision_text.c', 'rules/endpoint.c', 'rules/host_match.c',
  'rules/host_rule.c', 'rules/hostname.c', 'rules/idna.c', 'rules/net_config.c', 'rules/publish.c',
  'rules/request_rule.c', 'rules/rule_set.c', 'rules/rule_table.c', 'rules/stand_in_range.c', 'rules/upstream.c',
  'oci/bundle.c', 'oci/capability.c', 'oci/check.c', 'oci/codec.c', 'oci/example.c', 'oci/shapes.c',
  'files/builtin.c', 'files/git_config.c', 'files/git_index.c', 'files/guard_plan.c', 'files/mountinfo.c',
  'files/mounts.c', 'files/pattern.c', 'files/socket_table.c', 'files/view.c',
  'image/account.c', 'image/capabilities.c', 'image/changes.c', 'image/config.c', 'image/flag_values.c',
  'image/ids.c', 'image/index.c', 'image/manifest.c', 'image/mounts.c', 'image/reference.c', 'image/volume.c',
  'seccomp/compile.c', 'seccomp/profile.c', 'seccomp/rules.c',
  'compile/compile.c', 'compile/confinement.c', 'compile/env.c', 'compile/files.c', 'compile/foreign.c',
  'compile/image.c', 'compile/inspect.c', 'compile/limits.c', 'compile/network.c', 'compile/podman.c',
  'compile/process.c',
)

spec_needs = [base_dep, dependency('yaml-0.1'), dependency('yajl'), dependency('libseccomp')]
spec_generated = []
subdir('presets')
spec_lib = static_library('spec', spec_sources, spec_generated, dependencies: spec_needs, override_options: for_size)
spec_dep = declare_dependency(link_with: spec_lib, dependencies: spec_needs)
subdir('idna')
