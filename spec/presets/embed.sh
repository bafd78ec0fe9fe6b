#!/bin/sh
# Prints the C table of presets.h for the policy files named.
set -eu
echo '#include "spec/presets/presets.h"'
echo 'const struct preset presets[] = {'
for file; do
	printf '{ "%s", ""\n' "$(basename "$file" .yaml)"
	sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' "$file"
	echo '},'
done
echo '{ 0 } };'
