"""What `import fibrecat` offers. It logs to the logger `fibrecat`, and never prints or exits."""
