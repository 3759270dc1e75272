/* A second core that answers its mailboxes with the functions that a real one uses. */
#include "arenac_model_parts.h"

#include <string.h>

#include "hardware/arenac_mailbox.h"

#define WORDS (uint32_t)(sizeof(arenac_mailbox) / 4)

static uint32_t *mailbox_word(arenac_controller *core, uint32_t which, uint32_t index)
{
    return arenac_model_register(core->address + 4 * (WORDS * which + index));
}

static arenac_mailbox read_mailbox(arenac_controller *core, uint32_t which)
{
    uint32_t words[WORDS];
    arenac_mailbox box;
    for (uint32_t i = 0; i < WORDS; i++) {
        words[i] = *mailbox_word(core, which, i);
    }
    memcpy(&box, words, sizeof box);
    return box;
}

/* A core that meets a bus fault never replies. */
static void mailbox_ended(arenac_controller *core, uint32_t which, bool well)
{
    arenac_mailbox box = read_mailbox(core, which);
    if (well) {
        arenac_mailbox_reply(&box);
        *mailbox_word(core, which, offsetof(arenac_mailbox, reply) / 4) = box.reply;
    }
}

void arenac_model_mailbox_write(arenac_controller *core, uint32_t offset, uint32_t value)
{
    const uint32_t which = offset / 4 / WORDS;
    if (arenac_model.cache != ARENAC_CACHE_OFF && arenac_model_mapping(core->address + offset) != ARENAC_UNCACHED) {
        arenac_model_fault(NULL, "the mailboxes of %s are not in an uncached MPU region", core->name);
    }
    *arenac_model_register(core->address + offset) = value;
    const arenac_mailbox box = read_mailbox(core, which);
    (void)arenac_model_cancel(core, which);
    if (arenac_mailbox_is_pending(&box)) {
        arenac_model_begin(
            (arenac_model_transfer){core, which, box.destination, box.source, box.size, box.tag, mailbox_ended});
    }
}
