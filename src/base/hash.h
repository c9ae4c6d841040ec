/* Unseeded, so that the same packets give the same report on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *data, size_t size);
uint64_t hash_pair(uint64_t first, uint64_t second);
