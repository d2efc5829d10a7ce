<?php
$wgServer = isset($_SERVER['HTTP_HOST']) ? WebRequest::detectServer() : 'http://127.0.0.1';
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
$wgCacheDirectory = __DIR__ . '/cache';
