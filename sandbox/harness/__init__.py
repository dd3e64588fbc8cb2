"""Programs that travel with a job and run inside the seal. The worker reads them as text and never imports them."""
