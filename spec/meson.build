spec_sources = files(
  'compile/compile.c', 'compile/confinement.c', 'compile/env.c', 'compile/foreign.c', 'compile/git.c',
  'compile/image.c', 'compile/intercept.c', 'compile/limits.c', 'compile/network.c', 'compile/paths.c',
  'compile/process.c',

  'convert/bakers.c', 'convert/convert.c', 'convert/grants.c', 'convert/hermes.c', 'convert/learn.c', 'convert/mcp.c',
  'convert/permissions.c', 'convert/reyn.c', 'convert/srt.c', 'convert/text_set.c',

  'doc/doc.c', 'doc/json.c', 'doc/record.c', 'doc/yaml.c', 'doc/yaml_edit.c', 'doc/yaml_node.c',

  'env/decide.c', 'env/env.c', 'env/env_file.c', 'env/skill.c',

  'git/config.c', 'git/config_edit.c', 'git/cursor.c', 'git/hash.c', 'git/index.c', 'git/risk.c', 'git/split.c',

  'image/account.c', 'image/capabilities.c', 'image/changes.c', 'image/config.c', 'image/dockerfile.c', 'image/ids.c',
  'image/index.c', 'image/layout.c', 'image/manifest.c', 'image/reference.c', 'image/registries.c',

  'login/body.c', 'login/call.c', 'login/derive.c', 'login/grant.c', 'login/slot.c', 'login/template.c',

  'net/address.c', 'net/decision_text.c', 'net/endpoint.c', 'net/host_match.c', 'net/host_rule.c', 'net/hostname.c',
  'net/idna.c', 'net/net_config.c', 'net/publish.c', 'net/push_rule.c', 'net/request_rule.c', 'net/rule_set.c',
  'net/rule_table.c', 'net/synthetic_range.c', 'net/token_url.c', 'net/upstream.c',

  'oci/bundle.c', 'oci/capability.c', 'oci/check.c', 'oci/codec.c', 'oci/example.c', 'oci/shapes.c',

  'paths/builtin.c', 'paths/mounts.c', 'paths/overlays.c', 'paths/pattern.c', 'paths/socket_table.c', 'paths/view.c',
  'paths/volume.c', 'paths/watches.c',

  'policy/ceiling.c', 'policy/decode.c', 'policy/decode_lists.c', 'policy/decode_logins.c', 'policy/decode_scalars.c',
  'policy/denials.c', 'policy/encode.c', 'policy/fields.c', 'policy/load.c', 'policy/origins.c', 'policy/policy.c',
  'policy/schema.c', 'policy/values.c',

  'request/flag_values.c',

  'seccomp/compile.c', 'seccomp/owners.c', 'seccomp/profile.c', 'seccomp/ranges.c', 'seccomp/rules.c',

  'secrets/in_file.c', 'secrets/names.c', 'secrets/spellings.c', 'secrets/stand_in.c',

  'settings/carry.c', 'settings/harmless.c', 'settings/sources.c',
)

# Loading one of these would cost each start more than using it does, so an archive is taken where one links.
spec_needs = [base_dep, dependency('libseccomp')]
foreach name, library : {'yaml-0.1': ['yaml', 'yaml_parser_parse'], 'yajl': ['yajl_s', 'yajl_parse'],
    'libmd': ['md', 'SHA256Init']}
  shared = dependency(name)
  archive = cc.find_library(library[0], static: true, required: false)
  if get_option('archives') and archive.found() and cc.has_function(library[1], dependencies: archive,
      args: ['-fPIE', '-pie'])
    spec_needs += [shared.partial_dependency(compile_args: true, includes: true), archive]
  else
    spec_needs += shared
  endif
endforeach
spec_generated = []
subdir('presets')
# These read every byte of redacted output and of the environment, so they stay optimized for speed.
shapes_lib = static_library('shapes', 'secrets/shapes.c', 'secrets/value.c', dependencies: base_dep)
spec_lib = static_library('spec', spec_sources, spec_generated, dependencies: spec_needs, link_with: shapes_lib,
  override_options: for_size)
spec_dep = declare_dependency(link_with: spec_lib, dependencies: spec_needs)
subdir('net/idna_helper')
subdir('settings')
