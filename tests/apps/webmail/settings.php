<?php
$data = getenv('WEBMAIL_DATA');
$config['db_dsnw'] = "sqlite:///$data/webmail.db";
$config['temp_dir'] = "$data/temp";
$config['log_dir'] = $data;
$config['imap_host'] = '127.0.0.1:' . getenv('IMAP_PORT');
$config['smtp_host'] = '127.0.0.1:' . getenv('SMTP_PORT');
$config['smtp_user'] = $config['smtp_pass'] = '';
$config['des_key'] = 'test-only-test-only-test';
$config['plugins'] = [];
// The shortest that it offers, so that both come up within a job.
$config['refresh_interval'] = $config['draft_autosave'] = 60;
