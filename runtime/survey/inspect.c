#include "runtime/survey/survey.h"

int survey_inspect(struct surveyor *surveyor)
{
	vec_each(credential, &surveyor->request->policy.credentials)
		if (credential->hosts.len)
			return err_msg(surveyor->err, ENOTSUP,
				       "%s: a credential's hosts are not enforced yet", credential->origin);
	return 0;
}
