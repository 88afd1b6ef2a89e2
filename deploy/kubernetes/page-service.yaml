apiVersion: v1
kind: Service
metadata:
  name: tidings-page
spec:
  selector:
    app.kubernetes.io/name: tidings
    app.kubernetes.io/component: page
  ports:
    - { name: page, port: 8642, targetPort: page }
