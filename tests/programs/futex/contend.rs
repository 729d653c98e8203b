// Plants one wait for a Mutex and one for a Condvar, and prints the nanoseconds of the first.
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

static LEDGER: Mutex<u64> = Mutex::new(0);
static IDLE: Mutex<()> = Mutex::new(());
static WORK: Condvar = Condvar::new();
static ASKING: AtomicBool = AtomicBool::new(false);

#[inline(never)]
fn add_entry() -> u128 {
    ASKING.store(true, Ordering::SeqCst);
    let begin = Instant::now();
    *LEDGER.lock().unwrap() += 1;
    begin.elapsed().as_nanos()
}

fn another_thread_sleeps() -> bool {
    fs::read_dir("/proc/self/task").unwrap().any(|task| {
        fs::read_to_string(task.unwrap().path().join("stat")).unwrap().contains(") S ")
    })
}

#[inline(never)]
fn audit() -> u128 {
    let guard = LEDGER.lock().unwrap();
    let clerk = thread::spawn(add_entry);
    while !(ASKING.load(Ordering::SeqCst) && another_thread_sleeps()) {
        thread::sleep(Duration::from_micros(200));
    }
    thread::sleep(Duration::from_millis(200));
    drop(guard);
    clerk.join().unwrap()
}

fn main() {
    drop(WORK.wait_timeout(IDLE.lock().unwrap(), Duration::from_millis(10)));
    println!("{}", audit());
}
