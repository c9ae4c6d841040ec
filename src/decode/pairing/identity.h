/* Tracks a client's name, library, role and database from its commands. */
#pragma once

#include "model/connection.h"
#include "model/exchange.h"

/* Applies `exchange`, which the server did not reject. Returns true if `connection` changed. */
bool identity_apply_command(struct connection *connection, uint16_t *database,
                            const struct exchange *exchange);
