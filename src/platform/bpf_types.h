/* The types that several BPF programs share with user space. */
#pragma once

#include <linux/types.h>

/* Index 0 is the local end, and 1 the remote end. */
struct socket_endpoints {
    __u8 addresses[2][16]; /* as in struct address */
    __u16 ports[2];
};
