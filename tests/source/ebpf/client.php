<?php
// client.php MODE URL [START_FILE]: the workload of client.py, on one phpredis connection.
$client = new Redis();
$url = parse_url($argv[2]);
if (str_starts_with($argv[2], "unix://")) {
    $client->connect(substr($argv[2], strlen("unix://")));
} elseif ($url["scheme"] == "redis") {
    $client->connect($url["host"], $url["port"]);
} else {
    $client->connect("tls://" . $url["host"], $url["port"], 10, null, 0, 0,
        ["stream" => ["verify_peer" => false, "verify_peer_name" => false]]);
}
$client->ping();
echo "ready\n";
while (isset($argv[3]) && !file_exists($argv[3])) usleep(10000);
for ($worker = 0; $worker < 4; $worker++) {
    for ($index = 0; $index < 200; $index++) $client->get("user:$index:profile");
    $client->pipeline();
    for ($index = 0; $index < 300; $index++) $client->incrBy("counter:$index", 2);
    $client->exec();
    $client->set("large", str_repeat("x", 1000000));
    $client->getRange("large", 0, -1);
}
