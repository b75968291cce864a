/* For the commands whose operands are the inputs. */
#ifndef SF_CLI_REQUEST_OPTIONS_H
#define SF_CLI_REQUEST_OPTIONS_H

#include "job/cli/call.h"
#include "job/options/request.h"

static inline sf_status sf_request_finish(sf_request *request, const sf_call *call, sf_error *error) {
    return sf_request_complete(request, &call->operands, call->isa, error);
}

#endif
