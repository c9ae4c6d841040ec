#include "privacy/words.h"

#include <pthread.h>

#include "base/macros.h"

enum { MAX_COMPOUND_SIZE = 20, MIN_COMPOUND_PART_SIZE = 3, MAX_VOWEL_RUN = 2 };
/* A word up to this size cannot contain one of `secret_label_parts` and another word. */
enum { MAX_EXACT_LABEL_SIZE = 7 };

static const char common_words[] =
    " access account action active activity address admin agent aggregate alert allow amqp "
    "analytics annual answer app application approval archive article asset async attachment "
    "attack attempt attribute audit auth author availability available avatar backend background "
    "backup badge balance banner base basket batch beat billing binding black block blog board "
    "body book booking bookmark branch broadcast bucket budget buffer build bull business cache "
    "cached calendar call campaign cancelled capacity card cart catalog category celery challenge"
    " change channel chat check checkout chunk city class click client cluster code collection "
    "comment company complete completed config configuration connection consent consumer contact "
    "content context contrib control controller conversation cookie cool count counter country "
    "coupon created credit critical currency current cursor customer cycle daily dashboard data "
    "database date dead decorator default delayed deleted delivery deny department dependency "
    "deployment description detail development device digest directory discount discovery django "
    "document domain down download draft driver dropped duration email employee enabled endpoint "
    "entity entry environment episode error event example exchange expiration expire expired "
    "expiry export external failed failure favorite feature featured feed feedback fetch field "
    "file filter finished flag flow follow follower following forecast form fragment frame "
    "framework friend game gateway general global graphql group guest handler hash header health "
    "heart heartbeat history home horizon host hourly http https idempotency identity image "
    "import inbox index info instance internal interval inventory invite invoice item jdbc job "
    "key label language laravel last latency latest layout leader leaderboard ledger level "
    "library license like limit limiter line link list listing live locale location lock log "
    "login lookup mail mailer main maintenance manager manifest map marker market member "
    "membership menu message meta metadata metric minute model module mongodb monitor monthly "
    "mutex mysql name namespace navigation network news next node note notification number oauth "
    "object offline offset online open option order organization outbox over overview owner page "
    "parameter parent partner password path paused payload payment pending permission phone photo"
    " pipeline plan platform play player policy poll pool popular position post postgres "
    "postgresql pref preference prefix presence preview price pricing primary principal "
    "prioritized priority private process processed processing prod product production profile "
    "progress project promotion property provider public publish purchase query question queue "
    "quota rack rank ranking rate rating read ready receipt recent recommendation record redirect"
    " redis reference refresh region registration registry related release remaining repeat "
    "replica report repository request reservation reserved reset resource response result retry "
    "review revoked role room route rule running sale schedule scheduled scheduler schema scope "
    "score search secondary secret section security seen segment sensor sequence server service "
    "session setting shard shared shipment shipping shop side sidekiq signal site size snapshot "
    "socket source space spring staging stalled stamp standard started stat state statistic "
    "status stock storage store stream subscriber subscription suggestion summary supplier sync "
    "system table tag task team template temporary tenant test thread threshold throttle "
    "thumbnail ticket time timeline timeout timer timestamp title token topic total tracking "
    "traffic transaction transfer translation trending type unacked unique unread update updated "
    "upload usage used user username valid value variant vendor verification verified verify "
    "version video view visit visitor vote voucher wait waiting wallet warehouse watch watched "
    "weather web webhook weekly white widget window wish work worker workflow workspace write "
    "zone ";

static const char secret_labels[] =
    " activate activation apikey auth authorization bearer captcha card challenge code confirm "
    "confirmation cookie coupon credential csrf cvv gift hotp iban invitation invite jwt license "
    "login magic mfa mobile msisdn nonce oauth onetime otp pairing pass passcode passphrase "
    "passport passwd phone pin promo pwd recovery redeem referral reset secret sess session sid "
    "sig signature signin signup sms ssn tan tel tfa token totp unlock verif verification verify "
    "voucher xsrf ";

static const char record_names[] = " account article cart category comment company customer event "
                                   "feed group id invoice item job key "
                                   "message node order organization page photo post price product "
                                   "profile project review row shop sku "
                                   "stock task team tenant thread user video ";

/* These announce a secret also as part of a longer word: "accesstoken". */
static const char *const secret_label_parts[] = {"password", "secret", "session", "token"};

/* The groups of consonants that can begin and end a syllable. A final "s" is not listed. */
static const char syllable_starts[] = " b bl br c ch chr cl cr d dr f fl fr g gl gr h j k kn l m n "
                                      "p ph pl pr q r s sc sch scr sh sk sl "
                                      "sm sn sp spl spr sq st str sw t th thr tr tw v w wh wr z ";
static const char syllable_ends[] = " b c ch ck ct d f ff ft g gh ght k l ld lf lk ll lp lt lth m "
                                    "mb mp mpt n nc nch nd ng ngth nk nt "
                                    "nth p ph pt r rb rc rch rd rg rk rl rm rn rp rt rth s sh sk "
                                    "sp ss st t tch th tt w wl wn x xt z ";

static const char server_words[] =
    /* Codes. */
    " ask busy busygroup busykey clusterdown crossslot denied err execabort invalidobj ioerr "
    "loading masterdown misconf moved noauth nogoodslave nogroup nomasterlink noperm noproto "
    "noquorum noreplicas noscript notbusy oom readonly redirect tryagain unblocked unkillable "
    "wrongpass wrongtype "
    /* The words of the messages. */
    "a about accepted accepts access accessed acl address after against all allowed already also "
    "an and any aof are args argument arguments array as at attempt attempted attempting auth "
    "authenticated authentication available background bad be because been before beginning being "
    "between big bit block blocked both bulk busy but by bylex call called calling calls can "
    "can't cannot changes channel channels check checksum client clients closing cluster "
    "combination command commands compatible compiling concatenate condition configuration "
    "configure configured connected connecting connection connections consumer contain context "
    "converted correct could count create currently cursor data database dataset db declared "
    "decrement default denied destination details directly disabled discard discarded disk do "
    "does doesn't don't double down due dump during element elements empty enabled enough equal "
    "error errors eval exceeded exceeds exec execute execution exist existing exists expected "
    "expire failed field fields file flag float for format found from function functions given "
    "global good got greater group gt has hash have hello holding hyperloglog id if in increment "
    "index infinity inline input inside instance integer internal interrupted into invalid is it "
    "it's item its key keys keyspace kill killed kind least length less lex library limit line "
    "link list loaded local logs long lt lua mandatory many master match matching max maximum "
    "maxlen maxmemory may member memory message min missing mode modify module more multi "
    "multibulk multiple must name names nan needed negative nested new newlines nil no node non "
    "nonexistent nosave not now number numeric numfields numkeys nx object objects of offset on "
    "one only operation option options or other otherwise out overflow pair parameter password "
    "payload permission permissions permitted persist ping please position positive possible "
    "previous primary produce progress protected protocol provided quit quotes range rdb reached "
    "read read-only received redis rehashing replica replica-serve-stale-data replicas reply "
    "request required requires reset result resulting right run running same save saving score "
    "scores script scripts select sent served server set should shutdown since size slave slot "
    "slots smaller snapshots source spaces special specified state stream string subcommand "
    "subscribe such support supported sure sync syntax target than that the there this time "
    "timeout to too top transaction try ttl type unable unbalanced unexpected unit unknown "
    "unrecognized unsupported use used user user_script username-password using valid valkey "
    "value values variable version via was watch when while with without withscores would "
    "writable write writes writing wrong xadd xgroup xx you your zero ";

enum word_list {
    COMMON_WORDS,
    SECRET_LABELS,
    RECORD_NAMES,
    SYLLABLE_STARTS,
    SYLLABLE_ENDS,
    SERVER_WORDS,
    WORD_LIST_COUNT
};

/* The hashes of all lists' words, by open addressing. Written once, on first use. */
enum { WORD_SLOT_BITS = 12 };
static uint64_t word_hashes[1 << WORD_SLOT_BITS];
static pthread_once_t word_hashes_once = PTHREAD_ONCE_INIT;

/* Returns the slot that has the hash of `word` in `list`, or else an empty one. */
static uint64_t *find_slot(struct bytes word, enum word_list list, uint64_t *hash)
{
    *hash = list + 1;
    for (size_t i = 0; i < word.size; i++)
        *hash = (*hash << 8 ^ *hash >> 32 ^ (uint8_t)to_lower(word.data[i])) *
                UINT64_C(0x9e3779b97f4a7c15);
    size_t index = *hash >> (64 - WORD_SLOT_BITS);
    while (word_hashes[index] && word_hashes[index] != *hash)
        index = (index + 1) % COUNT_OF(word_hashes);
    return &word_hashes[index];
}

static void hash_word_lists(void)
{
    const char *const lists[WORD_LIST_COUNT] = {common_words,    secret_labels, record_names,
                                                syllable_starts, syllable_ends, server_words};
    for (enum word_list list = 0; list < WORD_LIST_COUNT; list++)
        for (const char *word = lists[list]; *(word += strspn(word, " "));) {
            const size_t size = strcspn(word, " ");
            uint64_t hash;
            uint64_t *slot = find_slot((struct bytes){(const uint8_t *)word, size}, list, &hash);
            *slot = hash;
            word += size;
        }
}

static bool is_in_list(struct bytes word, enum word_list list)
{
    pthread_once(&word_hashes_once, hash_word_lists);
    uint64_t hash;
    return *find_slot(word, list, &hash);
}

bool word_is_in_server_messages(struct bytes word)
{
    return is_in_list(word, SERVER_WORDS);
}

static bool is_in_list_or_plural(struct bytes word, enum word_list list)
{
    return is_in_list(word, list) || (word.size > 1 && to_lower(word.data[word.size - 1]) == 's' &&
                                      is_in_list(bytes_slice(word, 0, word.size - 1), list));
}

bool word_is_common(struct bytes word)
{
    if (is_in_list_or_plural(word, COMMON_WORDS))
        return true;
    for (size_t split = MIN_COMPOUND_PART_SIZE;
         split + MIN_COMPOUND_PART_SIZE <= word.size && word.size <= MAX_COMPOUND_SIZE; split++)
        if (is_in_list(bytes_slice(word, 0, split), COMMON_WORDS) &&
            is_in_list_or_plural(bytes_slice_from(word, split), COMMON_WORDS))
            return true;
    return false;
}

static bool is_vowel(uint8_t byte)
{
    const char letter = to_lower(byte);
    return letter == 'a' || letter == 'e' || letter == 'i' || letter == 'o' || letter == 'u' ||
           letter == 'y';
}

/* `consonants` end the previous syllable unless `is_first`, and begin the next unless `is_last`. */
static bool joins_syllables(struct bytes consonants, bool is_first, bool is_last)
{
    for (size_t split = is_last ? consonants.size : 0; split <= (is_first ? 0 : consonants.size);
         split++)
        if ((split == 0 ||
             is_in_list_or_plural(bytes_slice(consonants, 0, split), SYLLABLE_ENDS)) &&
            (split == consonants.size ||
             is_in_list(bytes_slice_from(consonants, split), SYLLABLE_STARTS)))
            return true;
    return false;
}

bool word_is_pronounceable(struct bytes word)
{
    for (size_t start = 0, end = 0; start < word.size; start = end) {
        const bool are_vowels = is_vowel(word.data[start]);
        while (end < word.size && is_vowel(word.data[end]) == are_vowels)
            end++;
        const bool follows_q = start > 0 && to_lower(word.data[start - 1]) == 'q';
        if (are_vowels
                ? end - start > (size_t)MAX_VOWEL_RUN + follows_q ||
                      (follows_q && to_lower(word.data[start]) != 'u')
                : !joins_syllables(bytes_slice(word, start, end), start == 0, end == word.size))
            return false;
    }
    return true;
}

bool word_is_record_name(struct bytes word)
{
    return is_in_list_or_plural(word, RECORD_NAMES);
}

bool word_is_secret_label(struct bytes word)
{
    for (size_t i = 0; i < COUNT_OF(secret_label_parts) && word.size > MAX_EXACT_LABEL_SIZE; i++) {
        const char *part = secret_label_parts[i];
        for (size_t start = 0; start + strlen(part) <= word.size; start++)
            if (to_lower(word.data[start]) == part[0] &&
                bytes_equal_ignore_case(bytes_slice(word, start, start + strlen(part)), part))
                return true;
    }
    /* Two labels in one word: "smscode", "giftcard". */
    for (size_t split = MIN_COMPOUND_PART_SIZE;
         split + MIN_COMPOUND_PART_SIZE <= word.size && word.size <= MAX_COMPOUND_SIZE; split++)
        if (is_in_list(bytes_slice(word, 0, split), SECRET_LABELS) &&
            is_in_list_or_plural(bytes_slice_from(word, split), SECRET_LABELS))
            return true;
    return is_in_list_or_plural(word, SECRET_LABELS);
}
