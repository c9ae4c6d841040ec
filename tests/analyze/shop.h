/* A web shop under load: many requests at once, each a session and one of four pages. */
#pragma once

#include "analyze/simulator.h"

struct shop {
    bool wasteful; /* it reads orders one by one, and awaits each command of the product page */
    bool unlisted; /* the orders' ids come from elsewhere */
    double load;   /* requests under way at a time, on average */
    nanos work;    /* between a reply and the request's next command */
    size_t requests;

    size_t looped, product_pages; /* counted by shop_plan(): in loops of five or more; visits */
};

void shop_plan(struct shop *shop, struct simulator *simulator);
