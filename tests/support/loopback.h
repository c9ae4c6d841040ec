/* Addresses for the servers and sockets that a test sets up. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

struct sockaddr_in get_loopback_address(uint16_t port);

/* Returns a loopback port that is not in use. */
uint16_t find_free_port(void);
