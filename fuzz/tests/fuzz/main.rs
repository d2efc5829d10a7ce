#[test]
fn every_target_holds_on_its_seeds() {
    for (name, target) in tapfirst_fuzz::TARGETS {
        for seed in std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let seed = seed.unwrap().path();
            println!("{}", seed.display());
            target(&std::fs::read(seed).unwrap());
        }
    }
}
