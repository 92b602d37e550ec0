#!/bin/sh
# Succeeds only if a person approves deploying the checked-out commit.
# Usage: gate.sh ENVIRONMENT DEPLOYED_REVISION, with SAYSO_URL and SAYSO_TOKEN set.
set -eu
environment=${1:?name the environment}
deployed=${2:?name the revision that is deployed now}

# Not in a pipe: there, a failure of git would go unnoticed and the approver would be shown nothing.
commit=$(git rev-parse --short HEAD)
commits=$(git log --no-color --format='%h %s (%an)' "$deployed..HEAD" --)
files=$(git diff --no-color --stat "$deployed" HEAD --)

# With exec, the signal that cancels this job reaches sayso, which withdraws the ask.
exec sayso ask --approval "Deploy $commit to $environment?" --timeout 2h --body-file - <<BODY
$commits

$files
BODY
