"""What every other part uses: points, class codes, errors, threads and safe writes."""
