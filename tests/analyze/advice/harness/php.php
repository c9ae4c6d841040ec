<?php
// The harness for phpredis, Predis and Laravel. See ../harness.h and ../cases.h.

const IMPORTS = 'use Illuminate\Support\Facades\Cache; use Predis\Client;
    use Predis\Collection\Iterator; use Predis\Command\RawCommand;
    use Predis\Response\ServerException;';

function addNumberedNames(array $variables): array
{
    $numbered = [];
    foreach ($variables as $name => $value) {
        foreach (["", 2, 3, 4, 5] as $suffix) {
            $numbered[$name . $suffix] = $value;
        }
    }
    return $numbered;
}

function createItem(int $n): array
{
    return addNumberedNames([
        "id" => $n, "key" => "k$n", "value" => "v$n", "field" => "f$n", "member" => "m$n",
        "score" => $n, "increment" => $n, "longitude" => $n, "latitude" => $n, "argument" => "a$n",
        "entry" => "$n-1", "token" => "t$n", "index" => 0, "args" => ["f$n", "v$n"],
    ]);
}

function handle(mixed $reply): void
{
    if (!is_array($reply)) {
        echo $reply instanceof Throwable ? $reply->getMessage() : $reply, " ";
        return;
    }
    foreach ($reply as $name => $element) {
        echo is_string($name) ? "$name " : "";
        handle($element);
    }
}

function compute(): string
{
    return "computed";
}

// Returns the client that the code created, or else $redis.
function runCode(int $codeIndex, ?object $redis): ?object
{
    $port = (int) getenv("PORT");
    extract(createItem(7) + addNumberedNames([
        "seconds" => 60, "millis" => 60000, "limit" => 3, "start" => 0, "stop" => 5, "low" => 0,
        "high" => 5,
    ]) + [
        "items" => array_map(fn ($n) => (object) createItem($n), range(1, 25)),
        "count" => 5, "pattern" => "k*", "change" => "+", "prefix" => "node:", "suffix" => "",
        "destination" => "done", "group" => "workers", "consumer" => "c", "fields" => ["f1", "f2"],
        "sha" => getenv("SHA"), "source" => "return redis.call('APPEND',KEYS[1],ARGV[1]..'!')",
        "host" => "127.0.0.1", "url" => "redis://127.0.0.1:$port", "database" => 2,
    ]);
    $replies = [];
    eval(IMPORTS . file_get_contents("$codeIndex.code"));
    handle($replies);
    return $redis;
}

function serveClient(object $redis): void
{
    echo "END\n";
    while (($line = fgets(STDIN)) !== false) {
        $usedClient = runCode((int) $line, $redis);
        echo "strlen:", $usedClient->strlen("k7"), "\nEND\n";
    }
}

function fillCache(object $cache): void
{
    $cache->flush();
    foreach (range(1, 20) as $n) {
        $cache->put("product:$n", ["name" => "v$n"], 60);
    }
    $cache->put("count:7", 5, 60);
    echo "END\n";
}

function serveLaravel(array $server): void
{
    require "Illuminate/Cache/autoload.php";
    require "Illuminate/Redis/autoload.php";
    $config = ["options" => ["prefix" => "shop_database_"], "default" => $server];
    $manager = new Illuminate\Redis\RedisManager(null, "phpredis", $config);
    $cache = new Illuminate\Cache\Repository(new Illuminate\Cache\RedisStore($manager, "shop_cache"));
    Illuminate\Support\Facades\Cache::swap($cache);
    fillCache($cache);
    while (($line = fgets(STDIN)) !== false) {
        runCode((int) $line, null);
        foreach (["product:7", "product:25", "lock:7"] as $key) {
            echo "$key=";
            handle($cache->get($key, "none"));
        }
        fillCache($cache);
    }
}

error_reporting(E_ALL & ~E_DEPRECATED);
set_error_handler(fn ($level, $message) => throw new ErrorException($message), E_WARNING);
$server = ["host" => "127.0.0.1", "port" => (int) getenv("PORT")];
if (getenv("VARIANT") === "laravel") {
    serveLaravel($server);
} elseif (getenv("VARIANT") === "predis") {
    require "Predis/autoload.php";
    serveClient(new Predis\Client($server));
} else {
    $redis = new Redis();
    $redis->connect($server["host"], $server["port"]);
    serveClient($redis);
}
