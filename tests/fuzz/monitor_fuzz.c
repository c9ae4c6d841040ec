/* Fuzzes the MONITOR parser. The input is added in two parts, split in the middle. */
#include <stdlib.h>

#include "decode/decoder.h"
#include "model/arguments.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct batch *unpack_exchanges(void *batch, struct batch *filled)
{
    for (size_t i = 0; filled && i < filled->exchange_count; i++) {
        struct arguments arguments;
        exchange_get_arguments(&filled->exchanges[i], &arguments);
        if (arguments.count > filled->exchanges[i].argument_count)
            abort();
    }
    return batch;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct batch batch;
    struct error error;
    struct decoder *decoder = decoder_create(&(struct decoder_options){0},
                                             (struct batch_sink){&batch, unpack_exchanges}, &error);
    decoder_add_monitor_text(decoder, (struct bytes){data, size / 2});
    decoder_add_monitor_text(decoder, (struct bytes){data + size / 2, size - size / 2});
    decoder_finish(decoder);
    decoder_destroy(decoder);
    return 0;
}
